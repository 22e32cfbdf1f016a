import pLimit from 'p-limit';
import * as z from 'zod';
import { CredentialsError, JiraEventsError, UnavailableError } from '../errors';
import { type Account, isGateway } from './account';
import type { Exchange, Reply, Transport } from './transport';

const RENEW =
  'The token may have expired. Store a valid one with `jira-events login`: with its email on Cloud, alone on Data Center.';
const CHECK_URL = 'Check that `url` is the site, with its context path if it has one.';

const refusalSchema = z.object({ errorMessages: z.array(z.string()) });

/** A 4xx answer. `messages` is empty unless Jira itself explained it, as a proxy in between does not. */
export class RefusedError extends JiraEventsError {
  override name = 'RefusedError';

  constructor(
    path: string,
    readonly status: number,
    readonly messages: readonly string[],
  ) {
    super(
      `Jira answers ${status} to ${path}${messages.length > 0 ? `: ${messages.join(' ').slice(0, 300)}` : ''}`,
      status === 404 ? CHECK_URL : "Check the account's permissions; `jira-events check` tries them.",
    );
  }
}

/** Jira's REST API v2 for the length of one poll. Every answer is validated here, and nowhere later. */
export class Api {
  /** A cluster's load balancer keeps to one node, and so to one search index, only for a client with cookies. */
  private readonly cookies = new Map<string, string>();
  private readonly oneAtATime = pLimit(1);

  constructor(
    readonly account: Account,
    readonly transport: Transport,
  ) {}

  async request<Output>(path: string, schema: z.ZodType<Output>, exchange: Exchange = {}): Promise<Output> {
    let reply = await this.send(path, exchange);
    if (reply.status === 401 && this.account.forgetToken()) reply = await this.send(path, exchange);

    const json = parseJson(reply.text);
    const endpoint = `/rest/api/2/${path.split('?')[0]}`;
    this.rejectFailure(endpoint, reply, json);
    const { data, error } = schema.safeParse(json);
    if (!error) return data;
    throw new UnavailableError(
      `Jira's answer to ${endpoint} is not what its API describes (at ${error.issues[0]?.path.join('.') || 'the top'})`,
      `The next poll tries again. ${CHECK_URL}`,
    );
  }

  private async send(path: string, exchange: Exchange): Promise<Reply> {
    const authorization = await this.oneAtATime(() =>
      this.account.authorization(async (url, body) => parseJson((await this.transport.send(url, { body })).text)),
    );
    const cookie = [...this.cookies.values()].join('; ');
    const reply = await this.transport.send(`${this.account.apiUrl}/rest/api/2/${path}`, {
      ...exchange,
      headers: { 'user-agent': 'jira-events', ...(authorization && { authorization }), ...(cookie && { cookie }) },
    });
    for (const [pair = ''] of reply.headers.getSetCookie().map((header) => header.split(';'))) {
      this.cookies.set(pair.slice(0, pair.indexOf('=')), pair);
    }
    return reply;
  }

  private rejectFailure(endpoint: string, { status, headers, text }: Reply, json: unknown): void {
    const { account } = this;
    if (status >= 300 && status < 400) {
      const target = account.redact(headers.get('location')?.split('?')[0] ?? 'nowhere');
      throw new CredentialsError(
        `Jira redirects ${endpoint} to ${target}, and credentials do not follow redirects`,
        `If the site has moved, correct \`url\`. If that is a login page: ${RENEW}`,
      );
    }
    if (status < 300 && /^\s*</.test(text)) {
      throw new CredentialsError(
        `Jira answers ${endpoint} with a web page, as it does when authentication fails`,
        `${RENEW} ${CHECK_URL}`,
      );
    }
    const servedAsAnonymous = /FAILED|DENIED/.test(headers.get('x-seraph-loginreason') ?? '');
    if (!account.isAnonymous && (status === 401 || servedAsAnonymous)) {
      const scopes = isGateway(account.apiUrl) ? ' It needs the scopes read:jira-work and read:jira-user.' : '';
      throw new CredentialsError(
        `Jira refuses the credentials (authentication failed, status ${status})`,
        RENEW + scopes,
      );
    }
    if (status >= 400) {
      const messages = refusalSchema.safeParse(json).data?.errorMessages ?? [];
      throw new RefusedError(
        endpoint,
        status,
        messages.map((message) => account.redact(message)),
      );
    }
  }
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
