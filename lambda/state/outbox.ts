import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Entry } from '../ports';
import type { Packed } from './packed';
import { decodeRow, encodeRow, type Row } from './rows';
import type { Item, Key, Table } from './table';

/** One partition key takes 1,000 write units a second, and a new table 4,000. */
const SHARDS = 4;
const ITEMS_PER_PAGE = 100;

/** All that is to happen to one issue. Carrying it out twice does no harm. */
export interface Step {
  id: string;
  entry?: Entry;
  /** Null deletes it. */
  row: Row | null;
  /** Null deletes it. */
  snapshot: Packed | null;
  /** The blob of the snapshot that this one replaces. */
  obsoleteBlob?: string;
}

const keyOf = (id: string): Key => ({ pk: `outbox#${Number(id.slice(-2)) % SHARDS}`, sk: id });

/** An event repeats most of its snapshot. With that as the dictionary, the item is little more than half the size. */
function dictionaryOf(snapshot: Packed | null) {
  return snapshot && typeof snapshot !== 'string' ? { dictionary: inflateRawSync(snapshot) } : {};
}

function encode({ id, entry, row, snapshot, obsoleteBlob }: Step): Item {
  const event = entry && { type: entry.type, detail: deflateRawSync(entry.detail, dictionaryOf(snapshot)) };
  return { ...keyOf(id), ...event, row: row && encodeRow(row), snapshot, obsoleteBlob };
}

function decode(item: Item): Step {
  const snapshot = item.snapshot as Packed | null;
  const detail = item.detail && inflateRawSync(item.detail as Uint8Array, dictionaryOf(snapshot)).toString();
  return {
    id: item.sk,
    entry: detail ? { type: item.type as string, detail: detail as string } : undefined,
    row: item.row ? decodeRow(item.row) : null,
    snapshot,
    obsoleteBlob: item.obsoleteBlob as string | undefined,
  };
}

export function addToOutbox(table: Table, steps: readonly Step[]): Promise<void> {
  return table.write(steps.map((step) => ({ put: encode(step) })));
}

export function removeFromOutbox(table: Table, steps: readonly Step[]): Promise<void> {
  return table.write(steps.map(({ id }) => ({ delete: keyOf(id) })));
}

export async function* readOutbox(table: Table): AsyncGenerator<Step[]> {
  for (let shard = 0; shard < SHARDS; shard++) {
    for await (const items of table.query(`outbox#${shard}`, ITEMS_PER_PAGE)) {
      if (items.length > 0) yield items.map(decode);
    }
  }
}
