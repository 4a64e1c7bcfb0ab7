// What each tab of the panel under the timeline offers. The first of each is its default.
import { GPU_KINDS, gpuOrder } from '../gpu/kinds';
import type { Kinds } from './kind';
import { functionCalls, hookedCalls } from './kinds/calls';
import { cpuOrder } from './kinds/cpu-order';
import { FILE_IO_KINDS } from './kinds/file-io';
import { flows, logs } from './kinds/logs-and-flows';
import { counters, events, markers, scheduling } from './kinds/plain';
import { allSamples, allWaits, sampledFunctions, waitStacks } from './kinds/sampled';

export const RANGE_KINDS: Kinds = [
  sampledFunctions,
  events,
  hookedCalls,
  scheduling,
  waitStacks,
  markers,
  counters,
  logs,
  flows,
  ...FILE_IO_KINDS,
  ...GPU_KINDS,
];

export const EVENT_LISTS: Kinds = [cpuOrder, gpuOrder, functionCalls];

export const STACK_KINDS: Kinds = [allSamples, allWaits];
