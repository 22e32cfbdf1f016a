import { isEmpty } from '../changes/change';
import { taskAssigned, taskUpdated } from '../changes/events';
import { firstSnapshot, nextSnapshot } from '../changes/snapshot';
import type { Found } from '../jira/reader';
import type { Packed } from '../state/packed';
import { hasLeft, type Row } from '../state/rows';
import { INDEX_LAG, SECOND } from '../time';
import { compare, isCurrent } from './compare';
import type { Run } from './run';
import type { Verdict } from './settle';
import { eventContext, openSnapshot, toStep } from './steps';

/** What to do about a version of an issue that is known to match. */
export async function judgeMatch(run: Run, found: Found, packed: Packed | undefined): Promise<Verdict> {
  const row = run.ledger.rows.get(found.issue.id);
  if (row && found.updated < row.updated) return 'wait';
  if (row?.state === 'followed' && run.settings.track === 'updated') return judgeUpdate(run, found, row, packed);

  const mayBeStale = row?.state === 'gone' || (hasLeft(row) && found.updated === row?.updated);
  if (mayBeStale && !(await isCurrent(run, found))) return 'wait';
  return arrive(run, found, row, packed);
}

export function awaitsResync({ resyncs }: Run, row: Row): boolean {
  return row.state === 'followed' && (row.resyncs ?? 0) < resyncs;
}

function arrive(run: Run, found: Found, row: Row | undefined, replaces: Packed | undefined): Promise<Verdict> {
  const { id } = found.issue;
  const initial = row !== undefined && !hasLeft(row);
  const isSilent = row?.state === 'pending' && run.settings.firstRun === 'skip';
  const snapshot = firstSnapshot(found, initial ? 0 : run.startedAt);
  return toStep(run, id, {
    event: isSilent ? undefined : taskAssigned(eventContext(run, id), snapshot, found, initial),
    row: followedRow(run, found, isSilent ? run.ledger.baseline?.firstRun?.resyncs : run.resyncs),
    snapshot,
    replaces,
  });
}

async function judgeUpdate(run: Run, found: Found, row: Row, replaces: Packed | undefined): Promise<Verdict> {
  const { id } = found.issue;
  const previous = await openSnapshot(run, replaces);
  const change = await compare(run, previous, found);
  const isEdited = found.updated > row.updated || change.isEdit;
  if (isEdited && found.updated === row.updated && !(await isCurrent(run, found))) return 'wait';

  // An update goes out before a resync's announcement, which would hide it.
  const isNews = isEdited && !isEmpty(change);
  if (!isNews && awaitsResync(run, row)) return arrive(run, found, row, replaces);

  const next = followedRow(run, found, row.resyncs);
  if (!isEdited) {
    const isSame = next.readUntil === row.readUntil && !row.absentSince;
    return { row: isSame ? row : { ...row, readUntil: next.readUntil, absentSince: undefined } };
  }
  const snapshot = nextSnapshot(previous, found, change);
  if (!isNews) return toStep(run, id, { row: next, snapshot, replaces });
  const event = taskUpdated(
    eventContext(run, id),
    snapshot,
    change,
    run.jira.catalog.fields,
    row.idUsed === found.updated,
  );
  return toStep(run, id, { event, row: { ...next, idUsed: found.updated }, snapshot, replaces });
}

/** Where `updated` is in whole seconds, a second edit may not move it. So the issue is read until one would show. */
function followedRow(
  { jira, ledger, startedAt }: Run,
  found: Found,
  resyncs: number | undefined,
): Omit<Row, 'sequence'> {
  const row = ledger.rows.get(found.issue.id);
  const isSameSecond = row?.state === 'followed' && row.updated === found.updated;
  const until = isSameSecond ? (row.readUntil ?? 0) : Math.min(found.updated, Date.now()) + SECOND + INDEX_LAG;
  const readUntil = jira.search.readsFromIndex && until > startedAt ? until : undefined;
  return { state: 'followed', updated: found.updated, resyncs, readUntil };
}
