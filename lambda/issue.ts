export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** An issue as REST v2 returns it, without the expanded changelog. */
export interface Issue extends JsonObject {
  id: string;
  key: string;
  fields: JsonObject;
}

export type HistoryEntry = {
  id: string;
  author: JsonObject | null;
  created: string;
  items: JsonObject[];
};

/** Jira embeds only part of a long history, so `total` may exceed the entries given. */
export interface History {
  entries: HistoryEntry[];
  total: number;
}

export const THREAD_FIELDS = ['comment', 'worklog'] as const;
export type ThreadField = (typeof THREAD_FIELDS)[number];

/** One version of an issue, with its comments and worklogs in full. */
export interface IssueVersion {
  issue: Issue;
  /** In epoch milliseconds, at the precision of the site's search. */
  updated: number;
  history: History | undefined;
  threads: Partial<Record<ThreadField, JsonObject[]>>;
}

export interface FieldDefinition {
  id: string;
  name: string;
  /** A custom field's type, such as `com.pyxis.greenhopper.jira:gh-sprint`. */
  customType: string | undefined;
}
