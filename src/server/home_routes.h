/* The routes under api/home/, which launch programs and take captures of them. */
#pragma once

#include "server/routes.h"

Reply home_answer(Pool *pool, Home *home, const Request *request, const char *name,
                  TableFormat format);
