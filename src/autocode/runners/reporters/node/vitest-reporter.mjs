// Vitest wants the path of a module. The class is in vitest.cjs, which the preload has loaded.
export default globalThis[Symbol.for('autocode.vitest')];
