import { type Change, describeChange } from '../changes/change';
import { firstSnapshot, lacksEntries, type Snapshot } from '../changes/snapshot';
import type { Found } from '../jira/reader';
import { Allowance } from '../jira/transport';
import { ISSUE_BYTES } from './batches';
import type { Run } from './run';

function changeOf({ jira }: Run, snapshot: Snapshot, found: Found): Change {
  return describeChange(snapshot, found, { fields: jira.catalog.fields, precision: jira.reader.precision });
}

/** What changed since the snapshot. It first fetches what that takes: the rest of the history, a new field's name. */
export async function compare(run: Run, snapshot: Snapshot, found: Found): Promise<Change> {
  const { search, catalog, api } = run.jira;
  if (lacksEntries(snapshot, found.history)) {
    const entries = await search.history(found.issue.id, new Allowance(ISSUE_BYTES));
    // The whole history may be ahead of the issue. What is, belongs to the next version.
    const total = found.history?.total ?? entries.length;
    found.history = { entries: [...entries.slice(0, total), ...(found.history?.entries ?? [])], total };
  }
  const change = changeOf(run, snapshot, found);
  const ids = change.entries.map((entry) => entry.field_id);
  return (await catalog.discover(api, ids)) ? changeOf(run, snapshot, found) : change;
}

/**
 * Whole seconds cannot tell a newer read from a stale one of the same second. A read from the index is then believed
 * only if the issue itself says the same.
 */
export async function isCurrent(run: Run, found: Found): Promise<boolean> {
  if (!run.jira.search.readsFromIndex) return true;
  const live = await run.jira.reader.readLive(found.issue.id, new Allowance(ISSUE_BYTES));
  if (live.kind === 'unreadable') throw live.error;
  if (live.kind === 'missing' || live.updated !== found.updated || live.issue.fields.archiveddate) return false;
  return !changeOf(run, firstSnapshot(found, 0), live).isEdit;
}
