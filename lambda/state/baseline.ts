import type { BlobStore } from '../ports';
import { blobKeyOf, type Packed, pack, unpack } from './packed';
import type { Table } from './table';

const KEY = { pk: 'baseline', sk: 'baseline' };

/** What the stored issues are relative to. One item, so that a first run begins whole or not at all. */
export interface Baseline {
  site: string;
  account: string;
  query: string;
  startedAt: number;
  /** The count of resyncs seen on this site. A later one permits a change of site. */
  resyncs: number;
  /** Until all of these are dealt with: the issues that the query added and dropped when it took effect. */
  firstRun?: { added: string[]; dropped: string[]; resyncs: number };
}

export interface StoredBaseline {
  baseline: Baseline;
  packed: Packed;
}

export async function loadBaseline(table: Table, blobs: BlobStore): Promise<StoredBaseline | undefined> {
  const [item] = await table.get([KEY]);
  const packed = item?.baseline as Packed | undefined;
  return packed === undefined ? undefined : { baseline: await unpack<Baseline>(packed, blobs), packed };
}

export async function saveBaseline(
  table: Table,
  blobs: BlobStore,
  baseline: Baseline,
  replaces: StoredBaseline | undefined,
): Promise<StoredBaseline> {
  const packed = await pack(baseline, blobs, 'baseline', replaces?.packed);
  await table.write([{ put: { ...KEY, baseline: packed } }]);
  const obsolete = blobKeyOf(replaces?.packed);
  if (obsolete) await blobs.delete(obsolete);
  return { baseline, packed };
}
