// Empty: naga includes it, and `metal_stdlib` has all that is used.
