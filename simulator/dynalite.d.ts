declare module 'dynalite/db' {
  export function create(options: { createTableMs: number }): object;
}

declare module 'dynalite/validations' {
  export function checkTypes(data: object, types: object): object;
  export function checkValidations(data: object, types: object, custom: unknown, store: object): void;
}
