import { styleText } from 'node:util';

/** Control characters could move the cursor or retitle the window, and direction marks could reorder a line. */
export function plain(text: string): string {
  return text.replace(/[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/gu, ' ');
}

export function paint(style: Parameters<typeof styleText>[0], text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

/** A command's result. */
export function print(text: string): void {
  console.log(plain(text));
}

/** Anything else, kept out of pipes. */
export function note(text: string): void {
  console.error(plain(text));
}

export function toJson(value: unknown, indent?: number): string {
  return escapeControls(JSON.stringify(value, null, indent));
}

/** JSON allows some control characters unescaped. */
export function escapeControls(json: string): string {
  return json.replace(/[\u007f-\u009f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

export function labelled(title: string, lines: Record<string, string | undefined>): string {
  const width = Math.max(...Object.keys(lines).map((label) => label.length));
  const rows = Object.entries(lines).filter(([, text]) => text !== undefined);
  return [title, ...rows.map(([label, text]) => `  ${label.padEnd(width)}  ${text?.replace(/\s*\n\s*/g, ' ')}`)].join(
    '\n',
  );
}
