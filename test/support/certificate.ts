import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';

/** A PEM file with a real certificate and something that looks like a key. */
export function writeCaBundle(folder) {
  const path = join(folder, 'ca.pem');
  writeFileSync(path, `${rootCertificates[0]}\n-----BEGIN PRIVATE KEY-----\nc2VjcmV0\n-----END PRIVATE KEY-----\n`);
  return path;
}

/** A self-signed certificate for 127.0.0.1 in `folder`/ca.pem, or undefined where there is no openssl. */
export function selfSigned(folder) {
  const [key, cert] = ['key.pem', 'ca.pem'].map((name) => join(folder, name));
  const subject = ['-subj', '/CN=127.0.0.1', '-addext', 'subjectAltName=IP:127.0.0.1'];
  try {
    execFileSync(
      'openssl',
      ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject],
      { stdio: 'ignore' },
    );
  } catch {
    return undefined;
  }
  return { key: readFileSync(key), cert: readFileSync(cert) };
}
