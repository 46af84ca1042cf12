// Parses one file without running it. It prints `path:line: message` for a syntax error, and exits 2 if it cannot tell.
'use strict'
const fs = require('node:fs')
const modules = require('node:module')
const path = require('node:path')
const vm = require('node:vm')

const file = process.argv[2]
const source = fs.readFileSync(file, 'utf8').replace(/^\uFEFF?#!.*/, '')
const projectModule = modules.createRequire(path.resolve(file))
const loader = /\.tsx$/.test(file) ? 'tsx' : /\.[cm]?ts$/.test(file) ? 'ts' : 'jsx'

// Each parser returns the first error or nothing, and throws if it is not installed or does not know the dialect.
function typescript() {
  const ts = projectModule('typescript')
  const options = { fileName: `file.${loader}`, reportDiagnostics: true, compilerOptions: { jsx: 'preserve', target: 'esnext' } }
  const error = ts.transpileModule(source, options).diagnostics.find((diagnostic) => diagnostic.file)
  return error && [error.file.getLineAndCharacterOfPosition(error.start).line + 1, ts.flattenDiagnosticMessageText(error.messageText, ' ')]
}

function babel() {
  const parser = projectModule('@babel/parser')
  const plugins = { jsx: ['jsx'], ts: ['typescript'], tsx: ['typescript', 'jsx'] }[loader]
  try {
    parser.parse(source, { sourceType: 'unambiguous', errorRecovery: true, plugins: [...plugins, 'decorators-legacy'] })
  } catch (error) {
    if (error.missingPlugin) throw error
    return [error.loc.line, error.message]
  }
}

function esbuild() {
  try {
    projectModule('esbuild').transformSync(source, { loader })
  } catch (error) {
    return [error.errors[0].location.line, error.errors[0].text]
  }
}

function node() {
  const asScript = () => vm.compileFunction(source)
  const asModule = () => new vm.SourceTextModule(source)
  const asTypescript = () => modules.stripTypeScriptTypes(source, { mode: 'transform' })
  const errors = { jsx: [asScript, asModule], ts: [asTypescript] }[loader].map(thrownBy)
  if (errors.includes(undefined)) return
  if (errors.some((error) => error.name !== 'SyntaxError' || error.message.includes("token '<'"))) throw errors[0]
  return [0, errors.at(-1).message]
}

function thrownBy(action) {
  try {
    action()
  } catch (error) {
    return error
  }
}

const answers = []
for (const parser of [typescript, babel, esbuild, node]) thrownBy(() => answers.push(parser()))
if (!answers.length) {
  process.exitCode = 2
} else if (answers.every(Boolean)) {
  console.log(`${file}:${answers[0][0]}: ${answers[0][1]}`)
  process.exitCode = 1
}
