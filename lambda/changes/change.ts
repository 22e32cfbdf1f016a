import { type HistoryEntry, type IssueVersion, type JsonObject, THREAD_FIELDS } from '../issue';
import { type DiffContext, diffFields } from './diff';
import type { Fields } from './fields';
import type { DiffEntry } from './schema';
import { knownFields, newEntries, type Snapshot } from './snapshot';
import { changesOnlyByEdit } from './system-fields';
import { diffThread } from './threads';
import { textOf, userId } from './values';

/** What happened to an issue between its snapshot and a later version, ignored fields aside. */
export interface Change {
  entries: DiffEntry[];
  changelog: HistoryEntry[];
  actors: (string | undefined)[];
  /** Whether somebody edited the issue, if only an ignored field. For when `updated` cannot tell. */
  isEdit: boolean;
}

export function describeChange(snapshot: Snapshot, version: IssueVersion, context: DiffContext): Change {
  const { fields } = context;
  const history = newEntries(snapshot, version.history?.entries ?? []);
  const threads = THREAD_FIELDS.flatMap((field) => {
    const [before, after] = [snapshot.threads[field], version.threads[field]];
    return (before && after && diffThread(field, before, after)) || [];
  });
  const entries = [
    ...diffFields(
      { ...knownFields(snapshot), key: snapshot.issue.key },
      { ...version.issue.fields, key: version.issue.key },
      history.flatMap(({ items }) => items),
      context,
    ),
    ...threads.map(({ entry }) => entry),
  ];

  const differing = new Set(entries.map((entry) => entry.field_id));
  const changelog = history
    .map((entry) => ({ ...entry, items: entry.items.filter((item) => !isIgnoredItem(item, differing, fields)) }))
    .filter((entry) => entry.items.length > 0);
  return {
    entries: entries.filter((entry) => !fields.isIgnored(entry.field_id)),
    changelog,
    actors: [...changelog.map((entry) => userId(entry.author)), ...threads.flatMap(({ actors }) => actors)],
    isEdit:
      history.length > 0 || [...differing].some((id) => changesOnlyByEdit(id) || isLastEdited(id, version, fields)),
  };
}

export function isEmpty({ entries, changelog }: Change): boolean {
  return entries.length + changelog.length === 0;
}

/** An app's field may differ on every read, so only the history can tell that one was edited. */
function isLastEdited(id: string, { history, updated }: IssueVersion, fields: Fields): boolean {
  const latest = history?.entries.filter(({ created }) => Date.parse(created) >= updated) ?? [];
  return latest.some(({ items }) => items.some((item) => fields.idsOfItem(item).includes(id)));
}

function isIgnoredItem(item: JsonObject, differing: ReadonlySet<string>, fields: Fields): boolean {
  const named = fields.idsOfItem(item);
  if (named.length === 0) return fields.isIgnored(textOf(item.field) ?? '');
  // Of several fields with one name, the item is about those that differ.
  const likely = named.filter((id) => differing.has(id));
  return (likely.length > 0 ? likely : named).every((id) => fields.isIgnored(id));
}
