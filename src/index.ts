export { BisonError, type ErrorCode } from '../index/errors.js';
export type { FacetCount } from '../index/filters/column.js';
export type { FieldFilter, Filter } from '../index/filters/filter.js';
export type { ClusterAddOptions } from './cluster/add.js';
export type { ClusterAddress } from './cluster/client.js';
export { ClusterCollection, type ClusterInfo, type ClusterOpenOptions } from './cluster/collection.js';
export { type ExportOptions, exportIndex } from './cluster/export.js';
export type { ExportResult } from './cluster/publish.js';
export type { ClusterSearchOptions } from './cluster/searcher.js';
export type { AddOptions, AddResult, Plan } from './collection/add.js';
export type { CheckResult } from './collection/check.js';
export { Collection } from './collection/collection.js';
export type { Info } from './collection/info.js';
export type { Rung, RungReport, TrainResult } from './collection/ladder/report.js';
export type { OpenOptions } from './collection/open.js';
export type { PretrainResult, PretrainTowerOptions } from './collection/pretrain.js';
export type { Document } from './collection/schema.js';
export type { IndexOptions } from './collection/settings.js';
export type { Id } from './collection/stage.js';
export type { TrainOptions } from './collection/train.js';
export { Encoder, type EncoderOptions } from './encoder/encoder.js';
export { type Reranked, Reranker, type RerankerOptions } from './encoder/reranker.js';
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
export { formatReport, type ReportOptions } from './report/report.js';
export type { Device, Hardware } from './runtime/devices.js';
export type { Explanation, QueryWord } from './search/explain.js';
export type { Mode } from './search/fusion.js';
export type { EntityMapping, Hit, SearchOptions, SearchResult } from './search/options.js';
export type { RerankOptions } from './search/rerank.js';
export type { Snippet } from './search/snippets.js';
export type { ServeOptions } from './server/options.js';
export { type Server, serve } from './server/serve.js';
export type { Progress, TaskOptions } from './task.js';
export type { Features } from './text/features.js';
export type { Language } from './text/languages.js';
export type { Entity, LabelledSpan } from './text/spans.js';
export type { Change } from './training/held-out.js';
export type { TrainingOptions } from './training/recipe.js';
