// `temporal-saga/app`: one definition, from which the API, the console, the workers and the commands follow.
export { z } from 'zod';
export { defineSaga, type SagaDefinition } from '../client/definition.js';
export { SetupError } from '../model/setup-error.js';
export { defineApp, type AppDefinition } from './define.js';
export { freePorts } from './free-ports.js';
export { log } from './log.js';
export type { OnStop } from './process.js';
export { prebuild, runApp, runProgram, startApp, withThrowawayApp, type AppSource } from './run.js';
export { loadSettings, readSettings, setting, type Settings } from './settings.js';
