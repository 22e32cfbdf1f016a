import { mapSettled } from '../lambda/concurrency';
import { CredentialsError, messageOf, QueryError, SiteChangedError } from '../lambda/errors';
import { queryOf, type Settings } from '../lambda/settings';
import { DAY, Deadline, sleep } from '../lambda/time';
import { loadConfig } from '../lib/config';
import { localPoller } from './local-poller';
import { type OpenState, stateFolder, withLocalState } from './local-state';
import { type SignIn, signIn } from './sign-in';
import { select } from './sources';
import { note } from './terminal';

interface WatchOptions {
  config: string;
  once?: boolean;
  json?: boolean;
}

/** Waiting does not mend these. */
const NEEDS_THE_USER = [CredentialsError, QueryError, SiteChangedError];

export async function watch(name: string | undefined, options: WatchOptions): Promise<void> {
  const selected = select(loadConfig(options.config, 'local').sources, name);
  // One at a time, since each may prompt.
  const sources = await mapSettled(selected, 1, async (source) => ({
    settings: source.settings,
    ...(await signIn(source)),
  }));

  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stop.abort());
  process.stdout.on('error', () => stop.abort());

  await withLocalState(stateFolder(options.config), async (open) => {
    await mapSettled(sources, sources.length, (source) =>
      watchSource(source, open, options, stop.signal).catch((error) => {
        if (stop.signal.aborted) return;
        const hint = error instanceof SiteChangedError ? ' For `watch`, add --local.' : '';
        note(`${source.settings.name}: ${messageOf(error)}${hint}`);
        process.exitCode = 1;
      }),
    );
  });
  if (stop.signal.aborted) note('Stopped. The next run goes on from here.');
}

async function watchSource(
  source: SignIn & { settings: Settings },
  open: OpenState,
  { once, json }: WatchOptions,
  signal: AbortSignal,
) {
  const { settings, site, credentials, user } = source;
  const poller = await localPoller(settings, open, json || !process.stdout.isTTY, site.fetch);
  note(`${settings.name}: watching ${settings.url} as ${user.name}: ${queryOf(settings)}`);

  for (let isFirst = true; !signal.aborted; isFirst = false) {
    const nextAt = Date.now() + settings.pollInterval;
    try {
      const report = await poller.poll(new Deadline(() => DAY, signal), async () => credentials);
      if (report && isFirst) note(`${settings.name}: issues followed: ${report.followed}`);
      if (once && report?.stuck) process.exitCode = 1;
    } catch (error) {
      if (once || signal.aborted || NEEDS_THE_USER.some((kind) => error instanceof kind)) throw error;
      note(`${settings.name}: ${messageOf(error)}`);
    }
    if (once) return;
    await sleep(nextAt - Date.now(), signal);
  }
}
