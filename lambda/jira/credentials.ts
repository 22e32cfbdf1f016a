import * as z from 'zod';
import { CredentialsError } from '../errors';

const headerSafe = z
  .string()
  .trim()
  .regex(/^[\x21-\x7e]+$/);
const cloudId = z
  .string()
  .regex(/^[\w-]+$/)
  .optional();

const credentialsSchema = z.union([
  z.object({ client_id: headerSafe, client_secret: headerSafe, cloud_id: cloudId }),
  z.object({ email: z.string().trim().optional(), api_token: headerSafe, cloud_id: cloudId }),
]);

export type Credentials = z.output<typeof credentialsSchema>;

/** Neither this nor `parseSecret` passes on a parser's error, which would quote the secret. */
export function parseCredentials(value: unknown, origin: string): Credentials {
  const { data } = credentialsSchema.safeParse(value);
  if (data) return data;
  throw new CredentialsError(
    `There are no usable credentials in ${origin}`,
    'Give "email" and "api_token", "api_token" alone, or "client_id" and "client_secret", each on one line with no ' +
      'spaces. `jira-events login` stores them.',
  );
}

export function parseSecret(text: string, origin: string): Credentials {
  let value: unknown;
  try {
    value = /^\s*\{/.test(text) ? JSON.parse(text.trim()) : { api_token: text };
  } catch {
    value = undefined;
  }
  return parseCredentials(value, origin);
}
