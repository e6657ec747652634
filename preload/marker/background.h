/* background.h: work that a region has handed to other threads. */
#pragma once

#include "preload/marker/regions.h"

/* The probe for the tasks of a pool that is made now; NULL if nothing can be recorded. */
struct probe *ptick_pool_probe(const char *purpose, struct caller caller);

void ptick_task_enter(struct probe *pool, struct caller caller);
void ptick_task_leave(struct probe *pool, struct caller caller);

/* As a thread ends: close the region that stands for it, if there is one. */
void ptick_background_end(struct recorder *recorder);
