export const TASKS = ['ner', 'intent', 'spelling'] as const;
export type Task = (typeof TASKS)[number];
