import { ConfigError } from '../lambda/errors';
import type { Settings } from '../lambda/settings';

/** The source with this name, or all of them. */
export function select<Source extends { settings: Settings }>(sources: Source[], name: string | undefined): Source[] {
  const selected = sources.filter(({ settings }) => name === undefined || settings.name === name);
  if (selected.length > 0) return selected;
  throw new ConfigError(
    `There is no source ${name}`,
    `Name one of: ${sources.map(({ settings }) => settings.name).join(', ')}.`,
  );
}
