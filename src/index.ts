export { BisonError, type ErrorCode } from '../index/errors.js';
export type { FacetCount } from '../index/filters/column.js';
export type { FieldFilter, Filter } from '../index/filters/filter.js';
export type { AddOptions, AddResult, Plan } from './collection/add.js';
export type { CheckResult } from './collection/check.js';
export { Collection, type Id } from './collection/collection.js';
export type { Info } from './collection/info.js';
export type { Rung, RungReport, TrainResult } from './collection/ladder/report.js';
export type { OpenOptions } from './collection/open.js';
export type { PretrainResult, PretrainTowerOptions } from './collection/pretrain.js';
export type { Document } from './collection/schema.js';
export type { IndexOptions } from './collection/settings.js';
export type { TrainOptions } from './collection/train.js';
export { Encoder, type EncoderOptions } from './encoder/encoder.js';
export { type TrainModelOptions, type TrainModelResult, trainModel } from './encoder/train-model.js';
export { type Click, readClicks } from './formats/clicks.js';
export { type ReadOptions, readDocuments } from './formats/documents.js';
export { type ExampleOptions, type Examples, readExamples, type Task } from './formats/examples.js';
export { readQueries } from './formats/queries.js';
export { type LoggedQuery, readQueryLog } from './formats/query-log.js';
export { formatRun, readQrels, readRun } from './formats/trec.js';
export { readTriples, type Triple } from './formats/triples.js';
export { type EvaluateOptions, type Evaluation, evaluate, type Qrels, type Run } from './metrics/evaluate.js';
export { type Comparison, compare } from './metrics/significance.js';
export { type FinetuneOptions, finetuneModel } from './queries/finetune.js';
export type { FinetuneResult } from './queries/finetuning.js';
export { Heads } from './queries/heads.js';
export type { Scores, Understanding } from './queries/interpreter.js';
export type { LogIntake } from './queries/log.js';
export {
  type PretrainModelOptions,
  type PretrainModelResult,
  type PretrainOptions,
  pretrainModel,
  type Stage,
} from './queries/pretrain.js';
export type { Explanation, QueryWord } from './search/explain.js';
export type { Mode } from './search/fusion.js';
export type { EntityMapping, Hit, SearchOptions, SearchResult } from './search/options.js';
export type { Snippet } from './search/snippets.js';
export type { Progress, TaskOptions } from './task.js';
export type { Features } from './text/features.js';
export type { Language } from './text/languages.js';
export type { Entity, LabelledSpan } from './text/spans.js';
export type { Change } from './training/held-out.js';
export type { TrainingOptions } from './training/recipe.js';
