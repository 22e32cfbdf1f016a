import type { Table, Write } from './table';

/** What a poll knows of an issue without opening its snapshot. Times are epoch milliseconds. */
export interface Row {
  /** `pending` matched when the first run began, and awaits its turn. `gone` left without a last read. */
  state: 'pending' | 'followed' | 'left' | 'gone';
  /** Of the newest version handled. */
  updated: number;
  /** Of the last event, or 0. */
  sequence: number;
  /** The `updated` in the id of the last update. */
  idUsed?: number;
  /** The count of resyncs when the issue was last announced. */
  resyncs?: number;
  /** Every poll reads the issue, until one does so at or after this time. */
  readUntil?: number;
  /** When the issue left or, while it is followed, when it first went missing without proof. */
  absentSince?: number;
}

export function hasLeft(row: Row | undefined): boolean {
  return row?.state === 'left' || row?.state === 'gone';
}

const PARTITION = 'index';
const STATES = ['followed', 'pending', 'left', 'gone'] as const;

/** A list, since attribute names are billed: a cold start reads about 90 rows a unit. */
type StoredRow = number[];

export function encodeRow(row: Row): StoredRow {
  const { state, updated, sequence, idUsed = 0, resyncs = 0, readUntil = 0, absentSince = 0 } = row;
  const stored = [STATES.indexOf(state), updated, sequence, idUsed, resyncs, readUntil, absentSince];
  return stored.slice(0, stored.findLastIndex(Boolean) + 1);
}

export function decodeRow(stored: unknown): Row {
  const [state = 0, updated = 0, sequence = 0, ...marks] = stored as StoredRow;
  const [idUsed, resyncs, readUntil, absentSince] = marks.map((mark) => mark || undefined);
  return { state: STATES[state] ?? 'followed', updated, sequence, idUsed, resyncs, readUntil, absentSince };
}

export function rowWrite(id: string, row: Row | null): Write {
  const key = { pk: PARTITION, sk: id };
  return row ? { put: { ...key, row: encodeRow(row) } } : { delete: key };
}

export async function loadRows(table: Table): Promise<Map<string, Row>> {
  const rows = new Map<string, Row>();
  for await (const items of table.query(PARTITION)) {
    for (const item of items) rows.set(item.sk, decodeRow(item.row));
  }
  return rows;
}
