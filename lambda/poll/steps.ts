import type { EventContext } from '../changes/events';
import type { JiraEvent } from '../changes/schema';
import type { Snapshot } from '../changes/snapshot';
import { JiraEventsError } from '../errors';
import { toEntry } from '../publish/entry';
import type { Step } from '../state/outbox';
import { blobKeyOf, type Packed, pack, unpack } from '../state/packed';
import type { Row } from '../state/rows';
import type { Run } from './run';

export function eventContext({ settings, jira, ledger }: Run, id: string): EventContext {
  // The time keeps it rising after a departed issue's row is dropped.
  const sequence = Math.max(Date.now(), (ledger.rows.get(id)?.sequence ?? 0) + 1);
  return { source: settings.name, siteUrl: jira.siteUrl, sequence };
}

export function openSnapshot({ blobs }: Run, packed: Packed | undefined): Promise<Snapshot> {
  if (packed) return unpack<Snapshot>(packed, blobs);
  throw new JiraEventsError("The issue's snapshot is missing from the table", 'Restore the table from its backup.');
}

interface Outcome {
  event?: JiraEvent;
  row: Omit<Row, 'sequence'> | null;
  snapshot: Snapshot | null;
  replaces: Packed | undefined;
}

/** Turns an outcome into bytes. What is too large for an item or an entry goes to the blob store now. */
export async function toStep(
  { ledger, blobs }: Run,
  id: string,
  { event, row, snapshot, replaces }: Outcome,
): Promise<Step> {
  const previous = ledger.rows.get(id);
  return {
    id,
    entry: event && (await toEntry(event, blobs)),
    row: row && { idUsed: previous?.idUsed, ...row, sequence: event?.sequence ?? previous?.sequence ?? 0 },
    snapshot: snapshot && (await pack(snapshot, blobs, id, replaces)),
    obsoleteBlob: blobKeyOf(replaces),
  };
}
