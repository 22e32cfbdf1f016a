import { difference } from 'es-toolkit';
import { type Departure, taskUnassigned } from '../changes/events';
import type { Snapshot } from '../changes/snapshot';
import type { Found, Reading } from '../jira/reader';
import { isKnown, type Stamps } from '../jira/search';
import type { Packed } from '../state/packed';
import type { Row } from '../state/rows';
import { DAY, INDEX_LAG, MINUTE } from '../time';
import { inBatches } from './batches';
import { compare, isCurrent } from './compare';
import type { Run } from './run';
import { type Judge, settle, type Verdict } from './settle';
import { eventContext, openSnapshot, toStep } from './steps';

/** For this long after an arrival, a lagging node may not have heard of it. */
const JUST_ARRIVED = INDEX_LAG + 5 * MINUTE;

/**
 * Publishes the departure of each suspect for which there is proof. Those that still match are put back in `listing`.
 * The order of the questions is the proof:
 *
 * 1. Is it in the index? Asked first, or an index that is being rebuilt could regain it between the two questions.
 * 2. Does it match?
 * 3. What is it now? Asked after, so that the event holds the change that took it out.
 * 4. Are the account and the query still good? Asked last, to vouch for the other three.
 */
export function confirmDepartures(run: Run, suspects: readonly string[], listing: Stamps): Promise<boolean> {
  const { jira, ledger } = run;
  return inBatches(run, suspects, async (batch, allowance) => {
    const indexed = await jira.search.indexed(batch);
    const matching = await stillMatching(run, batch);
    for (const [id, stamp] of matching) listing.set(id, stamp);
    const absent = batch.filter((id) => !matching.has(id));
    if (absent.length === 0) return [];

    const needsNoDiff = (id: string) => ledger.rows.get(id)?.state === 'pending' || ledger.dropped.has(id);
    const toRead = absent.filter((id) => !(indexed.has(id) && needsNoDiff(id)));
    const readings = await jira.reader.read(toRead, undefined, allowance);
    await jira.prove();

    const judge: Judge = (id, snapshot) => judgeAbsence(run, id, readings.get(id), indexed.get(id), snapshot);
    const unread = toRead.filter((id) => !readings.has(id));
    await settle(run, difference(absent, unread), judge, readings);
    return unread;
  });
}

/** Where nodes answer in turn, one may not have heard of a recent change, so those issues are asked about twice. */
async function stillMatching({ jira, ledger }: Run, ids: readonly string[]): Promise<Stamps> {
  const matching = await jira.search.matching(ids, jira.query);
  const recent = ids.filter((id) => jira.search.readsFromIndex && !matching.has(id) && ledger.rows.get(id)?.readUntil);
  return recent.length > 0 ? new Map([...matching, ...(await jira.search.matching(recent, jira.query))]) : matching;
}

async function judgeAbsence(
  run: Run,
  id: string,
  reading: Reading | undefined,
  indexed: number | undefined,
  packed: Packed | undefined,
): Promise<Verdict> {
  const { ledger, jira, settings, startedAt, tally } = run;
  const row = ledger.rows.get(id);
  if (!row) return 'wait';
  if (reading?.kind === 'unreadable') throw reading.error;
  const found = reading?.kind === 'found' ? reading : undefined;
  const snapshot = row.state === 'followed' ? await openSnapshot(run, packed) : undefined;
  const change = found && snapshot && found.updated >= row.updated ? await compare(run, snapshot, found) : undefined;

  const hasWaitedEnough = row.absentSince !== undefined && startedAt + settings.pollInterval > row.absentSince + DAY;
  if (found && !hasWaitedEnough && !(await isProof(run, found, indexed, row, snapshot, change?.isEdit))) {
    tally.waiting.add(id);
    return { row: row.absentSince ? row : { ...row, absentSince: startedAt } };
  }

  let departure: Departure = { reason: ledger.dropped.has(id) ? 'query_changed' : 'gone' };
  if (found && change && !ledger.dropped.has(id)) {
    departure = { reason: 'no_longer_matches', issue: found.issue, change, fields: jira.catalog.fields };
  }
  return toStep(run, id, {
    event: snapshot && taskUnassigned(eventContext(run, id), snapshot, departure),
    row: {
      state: found ? 'left' : 'gone',
      updated: Math.max(row.updated, found?.updated ?? 0),
      absentSince: startedAt,
    },
    snapshot: null,
    replaces: packed,
  });
}

/** Whether "does not match", said of an issue that Jira still serves, can be believed. */
async function isProof(
  run: Run,
  found: Found,
  indexed: number | undefined,
  row: Row,
  snapshot: Snapshot | undefined,
  isEdit: boolean | undefined,
): Promise<boolean> {
  if (found.updated < row.updated) return false;
  if (found.issue.fields.archiveddate) return true;
  if (indexed === undefined || found.shows === 'unindexed') return false;
  if (isKnown(indexed) && found.updated < indexed) return false;
  if (!run.jira.search.readsFromIndex) return true;

  // Data Center answers from the index of whichever node was asked.
  if (indexed < row.updated) return false;
  if (found.updated > row.updated) return true;
  return isEdit ? isCurrent(run, found) : run.startedAt - (snapshot?.arrivedAt ?? 0) > JUST_ARRIVED;
}
