import { existsSync } from 'node:fs';
import { ConfigError, messageOf } from '../lambda/errors';
import type { Settings } from '../lambda/settings';
import { DEFAULT_CONFIG } from '../lib/config';
import { note } from './terminal';

/** The source with this name, or all of them. */
export function select<Source extends { settings: Settings }>(sources: Source[], name: string | undefined): Source[] {
  const selected = sources.filter(({ settings }) => name === undefined || settings.name === name);
  if (selected.length > 0) return selected;
  throw new ConfigError(
    `There is no source ${name}`,
    `Name one of: ${sources.map(({ settings }) => settings.name).join(', ')}.`,
  );
}

/** A file that was asked for by name must exist. The default one need not. */
export function lacksConfig({ config }: { config: string }): boolean {
  return config === DEFAULT_CONFIG && !existsSync(config);
}

/** For a failure that leaves the other sources to go on. */
export function reportFailure({ name }: Settings, error: unknown, hint = ''): void {
  note(`${name}: ${messageOf(error)}${hint}`);
  process.exitCode = 1;
}
