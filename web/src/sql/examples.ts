// Queries to start from. The first is in the editor at the start.

export const EXAMPLES: readonly [title: string, sql: string][] = [
  [
    'Threads and their processes',
    `SELECT p.name AS process, p.pid, t.name AS thread, t.tid
FROM threads t JOIN processes p USING (process_id)
ORDER BY p.is_title DESC, p.pid, t.tid`,
  ],
  [
    'Slowest events',
    `SELECT name, duration / 1e6 AS ms, event_id, thread_id, start, duration
FROM events
WHERE depth = 0
ORDER BY duration DESC
LIMIT 20`,
  ],
  [
    'Time by kind of event',
    `SELECT format, count(*) AS count,
       round(sum(self) / 1e6, 3) AS self_ms,
       round(max(duration) / 1e6, 3) AS longest_ms
FROM events
GROUP BY format
ORDER BY self_ms DESC`,
  ],
  [
    'Hottest functions',
    `SELECT function, module, count(*) AS samples
FROM samples JOIN stack_frames USING (stack_id)
WHERE depth = 0
GROUP BY function_id
ORDER BY samples DESC
LIMIT 50`,
  ],
  [
    'Hottest source lines',
    `SELECT function, file, line, count(*) AS samples
FROM samples JOIN stack_frames USING (stack_id)
WHERE depth = 0 AND line IS NOT NULL
GROUP BY file, line
ORDER BY samples DESC
LIMIT 50`,
  ],
  [
    'Who wakes whom',
    `SELECT waker.name AS waker, s.waker_tid, sleeper.name AS sleeper, s.tid,
       count(*) AS wakes, round(sum(s.duration) / 1e6, 3) AS waited_ms
FROM thread_states s
JOIN threads sleeper USING (thread_id)
JOIN threads waker ON waker.tid = s.waker_tid
WHERE s.waker_kind = 'thread'
GROUP BY s.waker_tid, s.tid
ORDER BY waited_ms DESC`,
  ],
  [
    'Time spent waiting for a core',
    `SELECT t.name, t.tid, round(sum(s.duration) / 1e6, 3) AS ready_ms,
       round(max(s.duration) / 1e6, 3) AS longest_ms
FROM thread_states s JOIN threads t USING (thread_id)
WHERE s.state = 'ready'
GROUP BY thread_id
ORDER BY ready_ms DESC`,
  ],
  [
    'Ranges of counters',
    `SELECT name, pid, count(*) AS points, min(value), avg(value), max(value)
FROM counters
GROUP BY name, pid`,
  ],
];
