mod levada;

/// One is made for each step, and lasts from its first event to its last.
#[derive(Default)]
struct Greeter {
    greeting: String,
}

// Each method is optional. There are also `start`, `input`, `end` and `finish`.
impl levada::Node for Greeter {
    fn settings(&mut self, settings: &levada::Json) -> levada::Result {
        self.greeting = settings["greeting"].as_str().ok_or("the greeting must be text")?.to_owned();
        Ok(())
    }

    fn batch(&mut self, _port: usize, data: &[u8]) -> levada::Result {
        let name = std::str::from_utf8(data)?;
        levada::send(0, format!("{}, {}!", self.greeting, name));
        Ok(())
    }
}

levada::export!(Greeter);
