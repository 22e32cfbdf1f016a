import { blameOnIssue, OutOfTimeError } from '../errors';
import type { BlobStore, Entry, Publisher } from '../ports';
import { type Baseline, loadBaseline, type StoredBaseline, saveBaseline } from '../state/baseline';
import { addToOutbox, readOutbox, removeFromOutbox, type Step } from '../state/outbox';
import type { Packed } from '../state/packed';
import { hasLeft, loadRows, type Row, rowWrite } from '../state/rows';
import { loadSnapshots, snapshotWrite } from '../state/snapshots';
import type { Table } from '../state/table';
import type { Deadline } from '../time';
import type { Tally } from './tally';

export interface Stores {
  table: Table;
  blobs: BlobStore;
  publisher: Publisher;
}

/** The stored state, mirrored in memory. Every change to it, and so every event, goes through here. */
export class Ledger {
  /** False once a write has failed, since it may have landed all the same. */
  mirrorsTable = true;
  /** Issues with a step left in the outbox. Nothing else happens to them until it is done. */
  readonly held = new Set<string>();
  /** Followed issues that the last change of query dropped. */
  dropped = new Set<string>();
  private isOutboxKnown = false;

  private constructor(
    private readonly stores: Stores,
    readonly rows: Map<string, Row>,
    private stored: StoredBaseline | undefined,
  ) {
    this.applyFirstRun();
  }

  static async load(stores: Stores): Promise<Ledger> {
    return new Ledger(stores, await loadRows(stores.table), await loadBaseline(stores.table, stores.blobs));
  }

  get baseline(): Baseline | undefined {
    return this.stored?.baseline;
  }

  idsWhere(test: (row: Row, id: string) => boolean): string[] {
    const ids: string[] = [];
    for (const [id, row] of this.rows) if (test(row, id)) ids.push(id);
    return ids;
  }

  snapshots(ids: readonly string[]): Promise<Map<string, Packed>> {
    const followed = ids.filter((id) => this.rows.get(id)?.state === 'followed');
    return loadSnapshots(this.stores.table, followed);
  }

  setBaseline(baseline: Baseline): Promise<void> {
    return this.writing(async () => {
      this.stored = await saveBaseline(this.stores.table, this.stores.blobs, baseline, this.stored);
      this.applyFirstRun();
    });
  }

  /** For what changes the index alone. Null deletes a row. */
  mark(rows: ReadonlyMap<string, Row | null>): Promise<void> {
    return this.writing(async () => {
      await this.stores.table.write([...rows].map(([id, row]) => rowWrite(id, row)));
      for (const [id, row] of rows) this.mirror(id, row);
    });
  }

  /** Once a step is in the outbox it will happen, with these very bytes, whatever becomes of this poll. */
  commit(steps: readonly Step[], tally: Tally): Promise<void> {
    return this.writing(async () => {
      await addToOutbox(this.stores.table, steps);
      await this.carryOut(steps, tally);
    });
  }

  /** Finishes the steps that earlier polls left in the outbox. */
  replay(tally: Tally, now: number, deadline: Deadline): Promise<void> {
    return this.writing(async () => {
      if (this.isOutboxKnown && this.held.size === 0) return;
      for await (const page of readOutbox(this.stores.table)) {
        if (deadline.isNear) throw new OutOfTimeError();
        // A write that timed out can land after its retry was carried out and removed.
        const isOvertaken = ({ id, row }: Step) => row !== null && (this.rows.get(id)?.sequence ?? 0) > row.sequence;
        await removeFromOutbox(this.stores.table, page.filter(isOvertaken));
        const steps = page.filter((step) => !isOvertaken(step));
        // Changes to a held issue were passed over, so it is read again.
        for (const { row } of steps) if (row?.state === 'followed') row.readUntil ??= now;
        await this.carryOut(steps, tally);
      }
      this.isOutboxKnown = true;
    });
  }

  private async carryOut(steps: readonly Step[], tally: Tally): Promise<void> {
    const { table, blobs, publisher } = this.stores;
    const entries = steps.flatMap((step) => step.entry ?? []);
    const refused = entries.length > 0 ? await publisher.publish(entries) : new Map<Entry, Error>();
    tally.events += entries.length - refused.size;

    const done: Step[] = [];
    for (const step of steps) {
      let error = step.entry && refused.get(step.entry);
      if (!error && step.obsoleteBlob)
        error = await blobs.delete(step.obsoleteBlob).then(() => undefined, blameOnIssue);
      if (error) {
        this.held.add(step.id);
        tally.markStuck(step.id, step.entry && JSON.parse(step.entry.detail).entity_id, error);
      } else {
        done.push(step);
      }
    }

    await table.write(done.flatMap(({ id, row, snapshot }) => [snapshotWrite(id, snapshot), rowWrite(id, row)]));
    await removeFromOutbox(table, done);
    for (const { id, row } of done) {
      this.held.delete(id);
      this.mirror(id, row);
    }
    tally.committed += done.length;
  }

  /** A first run's pending rows exist only in memory: writing them would take as long as the run itself. */
  private applyFirstRun(): void {
    const { firstRun, startedAt = 0 } = this.baseline ?? {};
    this.dropped = new Set(firstRun?.dropped);
    for (const id of firstRun?.added ?? []) {
      const row = this.rows.get(id);
      if (row && !(hasLeft(row) && (row.absentSince ?? 0) < startedAt)) continue;
      this.rows.set(id, {
        state: 'pending',
        updated: row?.updated ?? 0,
        sequence: row?.sequence ?? 0,
        idUsed: row?.idUsed,
      });
    }
  }

  private mirror(id: string, row: Row | null): void {
    if (row) this.rows.set(id, row);
    else this.rows.delete(id);
  }

  private async writing(write: () => Promise<void>): Promise<void> {
    try {
      await write();
    } catch (error) {
      this.mirrorsTable = false;
      throw error;
    }
  }
}
