/* Redirects the calls that the loaded modules make to a function of another module. */
#pragma once

/* Points each module's import of `name`, in its global offset table, at `function`.
 * Call it from a constructor, when the loader is changing no module. */
void imports_redirect(const char *name, void *function);

/* The same, only in the module that the loader knows by `path`. */
void imports_redirect_in(const char *path, const char *name, void *function);
