import * as z from 'zod';
import { CredentialsError } from '../errors';
import { MINUTE, SECOND } from '../time';
import type { Credentials } from './credentials';

const GATEWAY = 'https://api.atlassian.com/ex/jira';
const TOKEN_URL = 'https://auth.atlassian.com/oauth/token';

const grantSchema = z.object({ access_token: z.string().regex(/^[\x21-\x7e]+$/), expires_in: z.number().catch(3600) });

export function isGateway(url: string): boolean {
  return /\/ex\/jira\/[^/]+$/.test(url);
}

/** Where one set of credentials is sent, and in what form. It outlives a poll, to keep its OAuth token. */
export class Account {
  readonly apiUrl: string;
  #grant: { token: string; renewAt: number } | undefined;
  readonly #credentials: Credentials | undefined;
  readonly #secrets = new Set<string>();

  constructor(siteUrl: string, credentials: Credentials | undefined) {
    this.#credentials = credentials;
    this.apiUrl = credentials?.cloud_id && !isGateway(siteUrl) ? `${GATEWAY}/${credentials.cloud_id}` : siteUrl;
    if (credentials) this.#secrets.add('api_token' in credentials ? credentials.api_token : credentials.client_secret);
  }

  get isAnonymous(): boolean {
    return this.#credentials === undefined;
  }

  /** The Authorization header. `post` fetches an OAuth token when one is needed. */
  async authorization(post: (url: string, body: object) => Promise<unknown>): Promise<string | undefined> {
    const credentials = this.#credentials;
    if (!credentials) return undefined;
    if ('api_token' in credentials) {
      if (!credentials.email) return `Bearer ${credentials.api_token}`;
      const basic = Buffer.from(`${credentials.email}:${credentials.api_token}`).toString('base64');
      this.#secrets.add(basic);
      return `Basic ${basic}`;
    }
    if (!this.#grant || Date.now() >= this.#grant.renewAt) {
      const { client_id, client_secret } = credentials;
      const { data } = grantSchema.safeParse(
        await post(TOKEN_URL, { grant_type: 'client_credentials', client_id, client_secret }),
      );
      if (!data) {
        throw new CredentialsError(
          'Atlassian refuses the OAuth client credentials',
          'Check client_id and client_secret, then store them with `jira-events login`.',
        );
      }
      this.#grant = { token: data.access_token, renewAt: Date.now() + data.expires_in * SECOND - MINUTE };
      this.#secrets.add(data.access_token);
    }
    return `Bearer ${this.#grant.token}`;
  }

  /** Drops the OAuth token, and tells whether there was one to renew. */
  forgetToken(): boolean {
    this.#grant = undefined;
    return this.#credentials !== undefined && 'client_id' in this.#credentials;
  }

  /** Servers and proxies echo requests in their errors. */
  redact(text: string): string {
    return [...this.#secrets].reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
  }
}
