import {
  type History,
  type HistoryEntry,
  type Issue,
  type IssueVersion,
  type JsonObject,
  THREAD_FIELDS,
  type ThreadField,
} from '../issue';
import type { Change } from './change';
import { digestThread, type ThreadDigests } from './threads';

/** What is remembered of a followed issue. It is stored as JSON, so its shape is part of the state format. */
export interface Snapshot {
  issue: Issue;
  /** Earlier values of the fields that Jira left out of `issue`. */
  carried: JsonObject;
  threads: Partial<Record<ThreadField, ThreadDigests>>;
  history: {
    /** Ids need not rise, so all are kept. */
    seen: string[];
    total: number;
    /** Where the arrival showed only part of the history, the time before which entries are not news. */
    since: number;
  };
  /** When the issue was seen to start matching. 0 for one that matched from the first. */
  arrivedAt: number;
}

export function firstSnapshot(version: IssueVersion, arrivedAt: number): Snapshot {
  const { issue, history, updated } = version;
  const since = history && history.entries.length >= history.total ? 0 : updated + 1;
  return nextSnapshot({ issue, carried: {}, threads: {}, history: { seen: [], total: 0, since }, arrivedAt }, version);
}

export function nextSnapshot(previous: Snapshot, version: IssueVersion, change?: Change): Snapshot {
  const { issue, history } = version;
  const changed = new Set(change?.entries.map((entry) => entry.field_id));
  const carried = Object.entries(knownFields(previous)).filter(
    ([id]) => !Object.hasOwn(issue.fields, id) && id !== 'parent' && !changed.has(id),
  );
  const threads = THREAD_FIELDS.map((field) => {
    const items = version.threads[field];
    // An ignored thread is not read, so what is known of it goes stale.
    return [field, items ? digestThread(items) : field in version.threads ? previous.threads[field] : undefined];
  });
  return {
    issue,
    carried: Object.fromEntries(carried),
    threads: Object.fromEntries(threads),
    history: {
      seen: [...new Set([...previous.history.seen, ...(history?.entries ?? []).map(({ id }) => id)])],
      total: history?.total ?? previous.history.total,
      since: previous.history.since,
    },
    arrivedAt: previous.arrivedAt,
  };
}

export function knownFields({ issue, carried }: Snapshot): JsonObject {
  return { ...carried, ...issue.fields };
}

export function oldestFirst(entries: readonly HistoryEntry[]): HistoryEntry[] {
  return entries.toSorted((a, b) => Date.parse(a.created) - Date.parse(b.created) || Number(a.id) - Number(b.id));
}

/** The entries that came after the issue's arrival and that no earlier version had, oldest first. */
export function newEntries({ history }: Snapshot, entries: readonly HistoryEntry[]): HistoryEntry[] {
  const seen = new Set(history.seen);
  const unique = new Map(entries.map((entry) => [entry.id, entry]));
  return oldestFirst(
    [...unique.values()].filter(({ id, created }) => !seen.has(id) && !(Date.parse(created) < history.since)),
  );
}

/** Whether the part of the history that came with the issue may lack some of what is new. */
export function lacksEntries(snapshot: Snapshot, history: History | undefined): boolean {
  if (!history) return true;
  if (history.entries.length >= history.total) return false;
  return newEntries(snapshot, history.entries).length !== history.total - snapshot.history.total;
}
