/* Holds the status of a call to the table of abilities. */
#ifndef TESTS_REFUSALS_H
#define TESTS_REFUSALS_H

#include "terms/abilities.h"

#include <linreg/inference.h>

/* Whether a call that uses these abilities gave its result. It must have, unless the table refuses
   them; and then it must have failed with LINREG_ERROR_UNSUPPORTED and the table's reason. */
bool is_given(lr_abilities abilities, linreg_status status);

/* What a linreg_stat or a linreg_term_stat needs. */
lr_abilities ability_of_stat(linreg_stat stat);
lr_abilities ability_of_term_stat(int stat);

#endif
