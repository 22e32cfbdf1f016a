import * as z from 'zod';
import { CredentialsError } from '../errors';
import type { FieldDefinition } from '../issue';
import { type Api, RefusedError } from './api';
import { CloudSearch } from './cloud';
import { DataCenterSearch } from './data-center';
import type { Search } from './search';

export interface Site {
  /** What the site calls itself. Issue ids mean something only beside it. */
  baseUrl: string;
  isCloud: boolean;
}

export interface User {
  id: string;
  name: string;
}

const serverInfoSchema = z.object({ baseUrl: z.string(), deploymentType: z.string().optional() });
const myselfSchema = z.object({
  accountId: z.string().optional(),
  key: z.string().optional(),
  name: z.string().optional(),
  displayName: z.string().optional(),
});
const fieldsSchema = z.array(
  z.object({
    id: z.string(),
    name: z.string().nullish(),
    schema: z.object({ custom: z.string().nullish() }).nullish(),
  }),
);

function blameCredentials(error: unknown): never {
  if (!(error instanceof RefusedError) || ![401, 403].includes(error.status)) throw error;
  throw new CredentialsError(
    `Jira refuses access without valid credentials (authentication failed, status ${error.status})`,
    'Store a token with `jira-events login`, with its email on Cloud, and leave `auth` at its default.',
  );
}

export async function describeSite(api: Api): Promise<Site> {
  const { baseUrl, deploymentType } = await api.request('serverInfo', serverInfoSchema).catch(blameCredentials);
  return { baseUrl: baseUrl.replace(/\/+$/, ''), isCloud: deploymentType === 'Cloud' };
}

/** The only call that refuses a bad token: the others serve it as anonymous. */
export async function whoAmI(api: Api): Promise<User> {
  if (api.account.isAnonymous) return { id: 'anonymous', name: 'anonymous' };
  const { accountId, key, name, displayName } = await api.request('myself', myselfSchema).catch(blameCredentials);
  const id = accountId ?? key ?? name;
  return id ? { id, name: displayName ?? id } : blameCredentials(new RefusedError('myself', 401, []));
}

export async function listFields(api: Api): Promise<FieldDefinition[]> {
  const fields = await api.request('field', fieldsSchema);
  return fields.map(({ id, name, schema }) => ({ id, name: name || id, customType: schema?.custom ?? undefined }));
}

export function searchOf(site: Site, api: Api): Search {
  return site.isCloud ? new CloudSearch(api) : new DataCenterSearch(api);
}
