/* Makes text from a title or a capture safe to show. */
#pragma once

/* Returns valid UTF-8 in which each control character is written as an escape, such as \x0a. */
char *text_for_terminal(const char *text);
