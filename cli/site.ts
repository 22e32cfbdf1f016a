import { rootCertificates } from 'node:tls';
import { Agent, fetch as undiciFetch } from 'undici';
import * as z from 'zod';
import { CredentialsError } from '../lambda/errors';
import { Account, isGateway } from '../lambda/jira/account';
import { Api, parseJson } from '../lambda/jira/api';
import type { Credentials } from '../lambda/jira/credentials';
import { describeSite } from '../lambda/jira/site';
import { Transport } from '../lambda/jira/transport';
import { Deadline, HOUR } from '../lambda/time';
import { readCaBundle } from '../lib/ca-bundle';
import type { SourceConfig } from '../lib/config';

const tenantSchema = z.object({ cloudId: z.string().regex(/^[\w-]+$/) });

/** A source's Jira, as this machine reaches it. */
export class LocalSite {
  readonly fetch: typeof fetch = fetch;
  readonly url: string;

  constructor({ settings, caBundle }: SourceConfig) {
    this.url = settings.url;
    if (!caBundle) return;
    const dispatcher = new Agent({ connect: { ca: [...rootCertificates, readCaBundle(caBundle)] } });
    // The same function as the global one, with types of its own.
    this.fetch = ((url: string, options: object) =>
      undiciFetch(url, { ...options, dispatcher })) as unknown as typeof fetch;
  }

  api(credentials: Credentials | undefined): Api {
    return new Api(new Account(this.url, credentials), new Transport(new Deadline(() => HOUR), this.fetch));
  }

  /** Asked without credentials: Data Center would count Cloud's form of them as a wrong password. */
  async isCloud(): Promise<boolean> {
    if (isGateway(this.url)) return true;
    try {
      return (await describeSite(this.api(undefined))).isCloud;
    } catch (error) {
      if (error instanceof CredentialsError) return (await this.cloudId()) !== undefined;
      throw error;
    }
  }

  /** The site's id at Atlassian's gateway. */
  async cloudId(): Promise<string | undefined> {
    const { text } = await this.api(undefined).transport.send(new URL('/_edge/tenant_info', this.url).href, {});
    return tenantSchema.safeParse(parseJson(text)).data?.cloudId;
  }
}
