export interface AwsOptions {
  config: string;
  stack?: string;
  profile?: string;
  region?: string;
}

export const AWS_REMEDY = 'Check your AWS credentials, profile and region (--profile, --region).';

/** For an SDK client. The SDK reads AWS_REGION and the profile by itself, but not AWS_DEFAULT_REGION. */
export function clientConfig({ profile, region }: AwsOptions): { profile?: string; region?: string } {
  const chosen = region ?? process.env.AWS_REGION ?? process.env.AWS_DEFAULT_REGION;
  return { ...(profile && { profile }), ...(chosen && { region: chosen }) };
}
