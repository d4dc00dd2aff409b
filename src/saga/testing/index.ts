// `temporal-saga/testing`: prove a saga against faults, on a real server.
export { exploreFaults, FaultFound, runSagaOnce, runSchedule } from './explore.js';
export type { Fault, FaultKind } from './faults.js';
export { startTemporal, type TemporalServer } from '../app/server/temporal-server.js';
export type { Ended, SagaSetUp, SagaUnderTest, Schedule } from './trial.js';
export { overTheWire } from './wire.js';
