import { GetSecretValueCommand, type SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { awsFailure } from './errors';

export async function readSecret(client: SecretsManagerClient, id: string, source: string): Promise<string> {
  const { SecretString = '' } = await client
    .send(new GetSecretValueCommand({ SecretId: id }))
    .catch(awsFailure(`read the secret ${id}`, `Store the credentials with \`jira-events login ${source}\`.`));
  return SecretString;
}
