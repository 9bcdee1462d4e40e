//! Makes a failing recipe smaller: deletes moves, and takes choices back to the plainest.

use itertools::Itertools;

use crate::{
    generate::Operation::*,
    recipe::{Move, Recipe, Sort},
};

/// `still_fails` gives the recipe as it was used, if its program fails in the same way.
pub fn shrink(mut recipe: Recipe, mut still_fails: impl FnMut(&Recipe) -> Option<Recipe>) -> Recipe {
    let mut try_with = |recipe: &mut Recipe, change: &dyn Fn(&mut Recipe)| {
        let mut smaller = recipe.clone();
        change(&mut smaller);
        (smaller != *recipe).then(|| still_fails(&smaller)).flatten().map(|smaller| *recipe = smaller).is_some()
    };
    loop {
        let before = recipe.clone();
        let mut stretch = recipe.moves.len();
        while stretch > 1 {
            stretch /= 2;
            let mut end = recipe.moves.len();
            // The first move sets the program up.
            while end > 1 {
                let start = end.saturating_sub(stretch).max(1);
                try_with(&mut recipe, &|it| drop(it.moves.drain(start..end)));
                end = start.min(recipe.moves.len());
            }
        }
        for at in 1..recipe.moves.len() {
            try_with(&mut recipe, &|it| it.moves.get_mut(at).into_iter().for_each(|one| one.only_creates = true));
        }
        // A command that only stands in the way of others may as well be the simplest.
        for (at, simpler) in (1..recipe.moves.len()).cartesian_product([Mark, MoveBuffer]) {
            let is_command = |one: &&mut Move| [Launch, Map, MoveImage, UseAllocation].contains(&one.operation);
            try_with(&mut recipe, &|it| {
                it.moves.get_mut(at).into_iter().filter(is_command).for_each(|one| one.operation = simpler)
            });
        }
        for one in before.moves.iter().filter(|one| !one.choices.is_empty()) {
            let lower = |key, value: usize| {
                move |recipe: &mut Recipe| {
                    for own in recipe.moves.iter_mut().filter(|own| own.number == one.number) {
                        let meant = own.choices.iter_mut().filter(|it| Option::is_none_or(key, |key| it.key == key));
                        meant.for_each(|choice| choice.value = choice.value.min(value));
                    }
                }
            };
            if try_with(&mut recipe, &lower(None, 0)) {
                continue;
            }
            for choice in &one.choices {
                let smaller = [0, 1, 2, 4, 8, 16, choice.value / 8, choice.value / 2];
                let ways = if choice.sort == Sort::Amount { smaller.len() } else { 1 };
                smaller[..ways].iter().any(|value| try_with(&mut recipe, &lower(Some(choice.key), *value)));
            }
        }
        if recipe == before {
            return recipe;
        }
    }
}
