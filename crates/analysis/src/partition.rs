//! Splits items into the groups that a relation connects.

/// The indices of each group, ascending. Two items are in one group if a chain of related items leads between them.
pub fn partition<T>(items: &[T], are_related: impl Fn(&T, &T) -> bool) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (at, item) in items.iter().enumerate() {
        let related = groups.extract_if(.., |group| group.iter().any(|member| are_related(&items[*member], item)));
        let mut joined: Vec<usize> = related.flatten().chain([at]).collect();
        joined.sort_unstable();
        groups.push(joined);
    }
    groups.sort();
    groups
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_later_item_links_two_groups() {
        let groups = super::partition(&[1, 9, 3, 2], |a: &i32, b| (a - b).abs() == 1);
        assert_eq!(groups, [vec![0, 2, 3], vec![1]]);
    }
}
