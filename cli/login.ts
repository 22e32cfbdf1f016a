import { isDeepStrictEqual } from 'node:util';
import {
  CreateSecretCommand,
  GetSecretValueCommand,
  PutSecretValueCommand,
  SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import { attempt } from 'es-toolkit';
import { awsFailure } from '../lambda/errors';
import { type Credentials, parseSecret } from '../lambda/jira/credentials';
import { loadConfig, type SourceConfig } from '../lib/config';
import { AWS_REMEDY, type AwsOptions, clientConfig } from './aws';
import { findSources } from './deployed';
import { signIn } from './sign-in';
import { select } from './sources';
import { print } from './terminal';

export async function login(
  name: string | undefined,
  options: AwsOptions & { prompt?: boolean; caBundle?: string },
): Promise<void> {
  const sources = options.stack ? await deployedSources(options) : loadConfig(options.config, 'manage').sources;
  const client = new SecretsManagerClient(clientConfig(options));
  for (const source of select(sources, name)) {
    const { credentials, user, origin } = await signIn(source, options.prompt);
    const say = (text: string) => print(`${source.settings.name}: ${text}`);
    if (!credentials) {
      say('polls anonymously, and needs no secret.');
      continue;
    }
    const route = credentials.cloud_id ? ", through Atlassian's gateway" : '';
    say(`Jira accepts the credentials from ${origin} as ${user.name}${route}.`);
    say(
      await store(client, source.secret, credentials).catch(
        awsFailure(`write the secret ${source.secret}`, AWS_REMEDY),
      ),
    );
  }
}

/** For a CDK app that has no config file. */
async function deployedSources(options: AwsOptions & { caBundle?: string }): Promise<SourceConfig[]> {
  const sources = await findSources(options);
  return sources.map(({ settings, secret = '' }) => ({
    settings,
    secret,
    credentials: {},
    vpc: undefined,
    caBundle: options.caBundle,
  }));
}

async function store(client: SecretsManagerClient, SecretId: string, credentials: Credentials): Promise<string> {
  const SecretString = JSON.stringify(credentials);
  const place = `the secret ${SecretId} in ${await client.config.region()}`;
  const ifAbsent = (error: Error) => (error.name === 'ResourceNotFoundException' ? undefined : Promise.reject(error));

  const stored = await client.send(new GetSecretValueCommand({ SecretId })).catch(ifAbsent);
  const [, current] = attempt(() => parseSecret(stored?.SecretString ?? '', place));
  if (isDeepStrictEqual(current, JSON.parse(SecretString)))
    return `These are already stored in ${place}. To enter others, pass --prompt.`;

  // A secret that has no value yet is also "not found" when read.
  if (await client.send(new PutSecretValueCommand({ SecretId, SecretString })).catch(ifAbsent))
    return `Updated ${place}.`;
  if (SecretId.startsWith('arn:')) throw new Error('no secret has this ARN; create it, or give a name instead');
  await client.send(
    new CreateSecretCommand({ Name: SecretId, SecretString, Description: 'Jira credentials for jira-events' }),
  );
  return `Created ${place}.`;
}
