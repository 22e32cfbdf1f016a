import type { BlobStore } from '../ports';
import type { Settings } from '../settings';
import type { Progress } from '../state/head';
import type { Deadline } from '../time';
import type { Connection } from './connection';
import type { Ledger } from './ledger';
import type { Tally } from './tally';

/** Everything that the steps of one poll share. */
export interface Run {
  settings: Settings;
  jira: Connection;
  ledger: Ledger;
  blobs: BlobStore;
  tally: Tally;
  deadline: Deadline;
  startedAt: number;
  /** Saved with the release of the lease, whether the poll succeeds or not. */
  progress: Progress;
  resyncs: number;
}
