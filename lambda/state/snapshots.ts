import type { Packed } from './packed';
import type { Key, Table, Write } from './table';

/** A partition each, so that no key is hot. */
const keyOf = (id: string): Key => ({ pk: `snapshot#${id}`, sk: id });

/** Still packed, so that a batch of large ones takes little memory. */
export async function loadSnapshots(table: Table, ids: readonly string[]): Promise<Map<string, Packed>> {
  const items = await table.get(ids.map(keyOf));
  return new Map(items.map((item) => [item.sk, item.snapshot as Packed]));
}

export function snapshotWrite(id: string, snapshot: Packed | null): Write {
  return snapshot ? { put: { ...keyOf(id), snapshot } } : { delete: keyOf(id) };
}
