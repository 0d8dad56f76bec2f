//! Makes options that were written in one working folder mean the same in another.

use std::path::Path;

/// Gives an option's value with its paths anchored in a folder.
type Anchor = fn(&str, &Path) -> String;

/// The options that name files or folders.
const OPTIONS: [(&str, Anchor); 15] = [
    ("@", path),
    ("-I", path),
    ("-L", path),
    ("-isystem", path),
    ("-iquote", path),
    ("-idirafter", path),
    // These are also sought where headers are.
    ("-include", path_if_there),
    ("-imacros", path_if_there),
    ("--profile-use", path),
    ("--interface", path),
    ("--map", path),
    ("--stdin", path),
    ("--dir", path),
    ("--load", area_and_path),
    ("--device", anchored_device),
];

/// The words with the relative paths among them starting at `folder`.
pub fn anchored(words: &[String], folder: &Path) -> Vec<String> {
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    let anchor = |(index, word): (usize, &String)| {
        let previous = index.checked_sub(1).map_or("", |index| &words[index]);
        if let Some((_, anchor)) = OPTIONS.iter().find(|(name, _)| *name == previous) {
            return anchor(word, folder);
        }
        let joined = OPTIONS.iter().find_map(|(name, anchor)| {
            let start = if name.starts_with("--") { format!("{name}=") } else { (*name).into() };
            let value = word.strip_prefix(&start).filter(|value| !value.is_empty())?;
            Some(start + &anchor(value, folder))
        });
        // Any other word is a further source if there is such a file.
        let is_source = word.contains('.') && folder.join(word).is_file();
        joined.unwrap_or_else(|| if is_source { path(word, folder) } else { word.clone() })
    };
    words[..end].iter().enumerate().map(anchor).chain(words[end..].iter().cloned()).collect()
}

/// The same for the value of `--device`.
pub fn anchored_device(text: &str, folder: &Path) -> String {
    let parts = text.split_once('=').and_then(|(range, model)| Some((range, model.split_once(':')?)));
    let Some((range, (kind, rest))) = parts else { return text.into() };
    let (rest, argument) = rest.split_at(rest.find(",arg=").unwrap_or(rest.len()));
    let anchor = |(index, option): (usize, &str)| match option.split_once('=') {
        _ if index == 0 => path(option, folder),
        Some(("save" | "log", _)) => area_and_path(option, folder),
        _ => option.into(),
    };
    format!("{range}={kind}:{}{argument}", Vec::from_iter(rest.split(',').enumerate().map(anchor)).join(","))
}

fn path(text: &str, folder: &Path) -> String {
    if text == "-" { text.into() } else { folder.join(text).display().to_string() }
}

fn path_if_there(text: &str, folder: &Path) -> String {
    if folder.join(text).exists() { path(text, folder) } else { text.into() }
}

fn area_and_path(text: &str, folder: &Path) -> String {
    text.split_once('=').map_or(text.into(), |(name, file)| format!("{name}={}", path(file, folder)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_change() {
        let words = |line: &str| Vec::from_iter(line.split(' ').map(String::from));
        let before = "-Iinc -I /abs -L lib -DA=inc -include stdio.h --interface-option=x --load=a=b --map - \
                      --device io:16,4=plugin:t.so,log=l,wait=2,arg=a,b -- -Ix";
        let after = "-I/w/inc -I /abs -L /w/lib -DA=inc -include stdio.h --interface-option=x --load=a=/w/b --map - \
                     --device io:16,4=plugin:/w/t.so,log=/w/l,wait=2,arg=a,b -- -Ix";
        assert_eq!(anchored(&words(before), Path::new("/w")), words(after));
    }
}
