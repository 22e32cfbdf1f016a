import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const readDoc = (path) => readFileSync(join(__dirname, '../..', path), 'utf8');

/** A page's code blocks in one language, each with the heading that it stands under. */
export function examples(path, language) {
  return readDoc(path)
    .split(/^(?=#+ )/m)
    .flatMap((section) =>
      [...section.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => ({
        heading: /^#+ (.*)/.exec(section)[1],
        code,
      })),
    );
}
