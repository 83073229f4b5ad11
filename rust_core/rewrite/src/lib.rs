//! The pattern matcher that all rule sets share.
