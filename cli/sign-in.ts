import { uniq } from 'es-toolkit';
import { CredentialsError } from '../lambda/errors';
import { type Credentials, parseCredentials } from '../lambda/jira/credentials';
import { type User, whoAmI } from '../lambda/jira/site';
import type { SourceConfig } from '../lib/config';
import { expand } from '../lib/config/variables';
import { LocalSite } from './site';
import { asking } from './terminal';

export interface SignIn {
  site: LocalSite;
  /** Undefined for `auth: none`. */
  credentials: Credentials | undefined;
  user: User;
  /** Where the credentials came from, in words. */
  origin: string;
}

type Key = keyof SourceConfig['credentials'];

const QUESTIONS: Record<Key, string> = {
  email: 'Email of the Atlassian account',
  api_token: 'API token or personal access token (hidden)',
  client_id: 'OAuth client id',
  client_secret: 'OAuth client secret (hidden)',
};
const VARIABLES: Partial<Record<Key, string>> = { email: 'JIRA_EMAIL', api_token: 'JIRA_API_TOKEN' };

/** Finds a source's credentials on this machine, and the form in which Jira accepts them. */
export async function signIn(source: SourceConfig, forcePrompt = false): Promise<SignIn> {
  const site = new LocalSite(source);
  if (source.settings.auth === 'none') {
    return { site, credentials: undefined, user: await whoAmI(site.api(undefined)), origin: 'nowhere' };
  }
  const isOAuth = Boolean(source.credentials.client_id);
  const isCloud = await site.isCloud();
  const keys: Key[] = isOAuth ? ['client_id', 'client_secret'] : isCloud ? ['email', 'api_token'] : ['api_token'];
  if (isOAuth && !isCloud) {
    throw new CredentialsError(
      `${site.url} is not Jira Cloud, which client_id is for`,
      'Use api_token with a personal access token.',
    );
  }
  const { values, origin } = await gather(source, keys, forcePrompt);
  const given = parseCredentials(values, origin);

  const verify = async (credentials: Credentials) => ({
    site,
    credentials,
    user: await whoAmI(site.api(credentials)),
    origin,
  });
  const throughGateway = async () => verify({ ...given, cloud_id: await site.cloudId() });
  if (isOAuth) return throughGateway();
  // A scoped token looks like any other, and only the gateway takes it.
  return verify(given).catch((error) => {
    if (!(isCloud && error instanceof CredentialsError)) throw error;
    return throughGateway().catch(() => {
      throw new CredentialsError(
        `Jira refuses the credentials from ${origin}, both at the site and at Atlassian's gateway`,
        'Check the email, and make a new token if this one has expired. A scoped one needs read:jira-work and read:jira-user.',
      );
    });
  });
}

async function gather({ credentials, settings }: SourceConfig, keys: Key[], forcePrompt: boolean) {
  const values: Partial<Record<Key, string>> = {};
  const origins: string[] = [];
  const missing = new Map<Key, string>();
  for (const key of keys) {
    const written = credentials[key] || `\${${VARIABLES[key]}}`;
    const value = expand(written, (problem) => missing.set(key, problem));
    if (forcePrompt && key !== 'email' && key !== 'client_id') missing.set(key, 'nothing was typed');
    if (missing.has(key)) continue;
    values[key] = value;
    origins.push(value === written ? 'the config file' : `the environment's ${written.match(/(?<=\$\{)\w+/g)}`);
  }

  if (missing.size > 0 && (forcePrompt || process.stdin.isTTY)) {
    origins.push('the prompt');
    await asking(async (ask) => {
      for (const key of missing.keys())
        values[key] = await ask(`${settings.name}: ${QUESTIONS[key]}`, QUESTIONS[key].endsWith('(hidden)'));
    });
  }
  for (const [key, problem] of missing) {
    if (!values[key])
      throw new CredentialsError(
        `Source ${settings.name} has no ${key}: ${problem}`,
        `Set it, or put ${key} in the config file.`,
      );
  }
  return { values, origin: uniq(origins).join(' and ') };
}
