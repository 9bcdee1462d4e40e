//! Joins items that share a key into groups.

use std::{collections::HashMap, hash::Hash, mem};

use itertools::Itertools;

/// Of the numbers below some count.
pub struct Partition {
    /// One that has joined another is left empty.
    groups: Vec<Vec<usize>>,
    group_of: Vec<usize>,
}

impl Partition {
    pub fn new(count: usize) -> Self {
        Self { groups: (0..count).map(|item| vec![item]).collect(), group_of: (0..count).collect() }
    }

    /// Joins the groups of any two items that have a key in common, if `may_join` agrees.
    pub fn join<K: Eq + Hash>(
        mut self,
        keys: impl Fn(usize) -> Vec<K>,
        may_join: impl Fn(&[usize], &[usize]) -> bool,
    ) -> Self {
        // For each key, an item of each group that has it.
        let mut holders: HashMap<K, Vec<usize>> = HashMap::new();
        for (item, key) in (0..self.group_of.len()).flat_map(|item| keys(item).into_iter().map(move |key| (item, key)))
        {
            let holders = holders.entry(key).or_default();
            for holder in &*holders {
                let mut pair = [self.group_of[*holder], self.group_of[item]];
                pair.sort_by_key(|group| self.groups[*group].len());
                let [smaller, larger] = pair;
                if smaller != larger && may_join(&self.groups[smaller], &self.groups[larger]) {
                    let moved = mem::take(&mut self.groups[smaller]);
                    moved.iter().for_each(|item| self.group_of[*item] = larger);
                    self.groups[larger].extend(moved);
                }
            }
            holders.retain(|holder| self.group_of[*holder] != self.group_of[item]);
            holders.push(item);
        }
        self
    }

    /// Each ascends, and so do their first items.
    pub fn groups(mut self) -> Vec<Vec<usize>> {
        self.groups.iter_mut().for_each(|group| group.sort_unstable());
        self.groups.into_iter().filter(|group| !group.is_empty()).sorted().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Partition;

    #[test]
    fn a_later_item_links_two_groups_unless_that_is_refused() {
        let keys = |item: usize| ["a", "z", "b", "ab"][item].chars().collect();
        assert_eq!(Partition::new(4).join(keys, |_, _| true).groups(), [vec![0, 2, 3], vec![1]]);
        let pairs_only = Partition::new(4).join(keys, |one, other| one.len() + other.len() <= 2);
        assert_eq!(pairs_only.groups(), [vec![0, 3], vec![1], vec![2]]);
    }
}
