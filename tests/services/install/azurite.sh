# Microsoft's emulator of Azure Storage. Later releases need a newer Node.js than Debian 12 has.
npm install --prefix . --no-audit --no-fund --ignore-scripts --loglevel=error azurite@3.35.0
