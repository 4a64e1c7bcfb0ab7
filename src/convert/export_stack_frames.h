/* The table stack_frames of an exported database.
 *
 * It has a row for each line of each stack, which for deep stacks is the square of what the capture
 * holds. So it is a view. The tree of stacks is cut into chains, whose lines are stored once in
 * stack_lines, innermost first; stack_runs lists the stretches of those that make up each stack. */
#pragma once

#include "convert/export_tables.h"

/* Adds the statements that create the two tables and the view in the database "copy". */
void stack_frames_declare(GString *sql, const SqlTable *table);

/* Fills them for the stacks in copy.stacks. On failure, the connection has the message. */
bool stack_frames_fill(sqlite3 *connection, const SqlTable *table, Capture *capture);
