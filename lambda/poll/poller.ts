import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { messageOf, RateLimitedError } from '../errors';
import { Account } from '../jira/account';
import { Api } from '../jira/api';
import type { Credentials } from '../jira/credentials';
import { Transport } from '../jira/transport';
import type { Log } from '../ports';
import type { Settings } from '../settings';
import { acquireLease, type Head, releaseLease } from '../state/head';
import type { Deadline } from '../time';
import { Connection } from './connection';
import { Ledger, type Stores } from './ledger';
import { poll } from './poll';
import { Tally } from './tally';

/** Keeps the head item within one write unit. */
const MAX_ERROR_LENGTH = 600;

export interface PollerOptions extends Stores {
  settings: Settings;
  log: Log;
  fetch?: typeof fetch;
  /** For a caller that has the table to itself: a fixed name takes over a lease that its last run left behind. */
  holder?: string;
  onProgress?: (reached: number, planned: number) => void;
}

export interface Report {
  followed: number;
  events: number;
  outstanding: number;
  stuck: number;
  requests: number;
}

/** Runs polls under the lease, and remembers between them what would be costly to ask again. */
export class Poller {
  private mirror: { holder: string; ledger: Ledger } | undefined;
  private login: { credentials: Credentials | undefined; account: Account } | undefined;
  private connection: Connection | undefined;

  constructor(private readonly options: PollerOptions) {}

  /** Resolves with undefined, at once, while another poll holds the lease. */
  async poll(deadline: Deadline, credentials: () => Promise<Credentials | undefined>): Promise<Report | undefined> {
    const { table, holder = randomUUID() } = this.options;
    const head = await acquireLease(table, holder, deadline.endsAt);
    if (!head) return undefined;

    const { progress } = head;
    const transport = new Transport(deadline, this.options.fetch, progress.pausedUntil);
    const release = (problem: string | undefined, failed: boolean) => {
      const lastError = problem ? { at: Date.now(), message: problem.slice(0, MAX_ERROR_LENGTH), failed } : undefined;
      return releaseLease(table, holder, { ...progress, pausedUntil: transport.pausedUntil, lastError });
    };

    const tally = new Tally(this.options.log, this.options.onProgress);
    let followed: number;
    try {
      const ledger = await this.openLedger(head, holder);
      await this.work(head, ledger, tally, transport, credentials);
      followed = ledger.idsWhere((row) => row.state === 'followed').length;
    } catch (error) {
      // So that the next poll checks the site and the query anew.
      this.connection = undefined;
      // The poll's own error matters more, and a lease that is not released expires.
      await release(messageOf(error), true).catch(() => undefined);
      throw error;
    }

    const { events, outstanding, stuck } = tally;
    progress.lastSuccess = { at: Date.now(), followed, outstanding, stuck: stuck.size };
    const [first] = stuck.values();
    await release(first && `Issue ${first.issue} is stuck: ${first.error.message}`, false);
    return { followed, events, outstanding, stuck: stuck.size, requests: transport.requests };
  }

  private async work(
    { progress, resyncs }: Head,
    ledger: Ledger,
    tally: Tally,
    transport: Transport,
    credentials: () => Promise<Credentials | undefined>,
  ): Promise<void> {
    const { settings, blobs, log } = this.options;
    const startedAt = Date.now();
    await ledger.replay(tally, startedAt, transport.deadline);
    if (transport.pausedUntil > Date.now()) throw new RateLimitedError(transport.pausedUntil);

    const api = new Api(this.accountFor(await credentials()), transport);
    const jira = await Connection.open(api, settings, log, this.connection);
    await poll({ settings, jira, ledger, blobs, tally, deadline: transport.deadline, startedAt, progress, resyncs });
    tally.assertUseful();
    this.connection = jira;
  }

  /** The ledger in memory is good while the head shows that nobody has polled since. */
  private async openLedger(head: Head, holder: string): Promise<Ledger> {
    if (this.mirror?.holder !== head.holder || !this.mirror?.ledger.mirrorsTable) this.mirror = undefined;
    const ledger = this.mirror?.ledger ?? (await Ledger.load(this.options));
    this.mirror = { holder, ledger };
    return ledger;
  }

  private accountFor(credentials: Credentials | undefined): Account {
    if (!this.login || !isDeepStrictEqual(credentials, this.login.credentials)) {
      this.login = { credentials, account: new Account(this.options.settings.url, credentials) };
      this.connection = undefined;
    }
    return this.login.account;
  }
}
