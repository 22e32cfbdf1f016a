import { uniq } from 'es-toolkit';
import ms from 'ms';
import * as z from 'zod';
import { settingsShape as settings } from '../../lambda/settings';

// The file is parsed with every value as a string, so that `project: 007` and `page_size: ${SIZE}` both mean what they say.

const duration = z
  .string()
  .transform((text) => ms((/^[\d.]+$/.test(text) ? `${text}s` : text || '?') as ms.StringValue))
  .pipe(z.number('must be a duration such as 30s, 5m or 1h'));

const ids = (prefix: string) =>
  z
    .array(z.string().regex(new RegExp(`^${prefix}-\\w+$`), `must be an id that starts with ${prefix}-`))
    .min(1, 'must list at least one id')
    .transform(uniq);

export const vpcSchema = z.strictObject({ subnet_ids: ids('subnet'), security_group_ids: ids('sg') });

export const CREDENTIAL_KEYS = ['email', 'api_token', 'client_id', 'client_secret'] as const;

export const sourceSchema = z.strictObject({
  type: z.literal('jira').optional(),
  url: settings.url,
  email: z.string().nullish(),
  api_token: z.string().nullish(),
  client_id: z.string().nullish(),
  client_secret: z.string().nullish(),
  auth: settings.auth,
  secret: z
    .string()
    .regex(/^(arn:[\w-]+:secretsmanager:[\w-]+:\d{12}:secret:)?[\w/+=.@-]+$/, "must be a secret's name or ARN")
    .optional(),
  jql: settings.jql,
  project: settings.project,
  track: settings.track,
  first_run: settings.firstRun,
  poll_interval: duration.optional().pipe(settings.pollInterval),
  field_discovery_interval: duration.optional().pipe(settings.fieldDiscoveryInterval),
  ignored_fields: settings.ignoredFields,
  page_size: z.string().transform(Number).optional().pipe(settings.pageSize),
  enabled: z.stringbool('must be true or false').optional().pipe(settings.enabled),
  vpc: vpcSchema.optional(),
  ca_bundle: z.string().optional(),
});

export const DEFAULT_STACK_NAME = 'JiraEvents';

export const fileSchema = z.strictObject({
  sources: z
    .record(z.string(), sourceSchema)
    .refine((sources) => Object.keys(sources).length > 0, 'must hold a source'),
  event_bus: z
    .string()
    .regex(/^(arn:[\w-]+:events:[\w-]+:\d{12}:event-bus\/)?[\w./-]{1,256}$/, "must be a bus's name or ARN")
    .optional(),
  alarm_email: z.email({ pattern: z.regexes.unicodeEmail, error: 'must be an email address' }).optional(),
  stack_name: z
    .string()
    .regex(/^[A-Za-z][A-Za-z0-9-]{0,127}$/, 'must be letters, digits and "-", starting with a letter')
    .default(DEFAULT_STACK_NAME),
  removal_policy: z.enum(['retain', 'destroy']).default('retain'),
});
