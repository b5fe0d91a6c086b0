#include "base/text/secrets.hpp"

#include <gtest/gtest.h>

namespace gpumon {
namespace {

TEST(secrets, are_masked_in_a_command_line) {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"HF_TOKEN=abc job --api-key=def -v", "HF_TOKEN=*** job --api-key=*** -v"},
        {"job --password 'a b' x; PGPASSWORD=1234 psql",
         "job --password '***' x; PGPASSWORD=*** psql"},
        {"OPENAI_KEY=a\\ b job db.authToken=\"c\\\"d\"", "OPENAI_KEY=*** job db.authToken=\"***\""},
        {"job postgres://me:p@ss@db:5432/runs", "job postgres://me:***@db:5432/runs"},
        {"get 'https://host/a?token=abc&n=1'", "get 'https://host/a?token=***&n=1'"},
        {"get -H 'Authorization: Bearer abc' x", "get -H 'Authorization: Bearer ***' x"},
        {R"(job '{"api_key": "abc", "n": 1}')", R"(job '{"api_key": "***", "n": 1}')"},
        {"login hf_" + std::string(34, 'A'), "login ***"},
    };
    for (const auto& [text, masked] : cases) {
        EXPECT_EQ(masked_text(text), masked);
        EXPECT_EQ(masked_text(masked), masked);
    }
}

TEST(secrets, innocent_settings_are_kept) {
    for (const char* text : {"--max-tokens=512",
                             "--tokenizer=gpt2",
                             "--eos-token=END",
                             "--pad_token PAD",
                             "--token 7",
                             "--password-file=a.txt",
                             "--key=name",
                             "--sort-key name",
                             "--no-password db",
                             "PWD=/home",
                             "--use_auth_token True",
                             "--token --verbose",
                             "HF_TOKEN=$HF_TOKEN job",
                             "HF_TOKEN= job",
                             "ssh://git@host:22/a",
                             "http://host:80/a@b",
                             "echo secret plan",
                             "--password",
                             "hf_Llama_3_8B_Instruct_converted",
                             "TOKENIZERS_PARALLELISM=false"}) {
        EXPECT_EQ(masked_text(text), text);
    }
}

TEST(secrets, an_argument_is_masked_to_its_end_unless_it_is_a_script) {
    using words = std::vector<std::string>;
    EXPECT_EQ(masked_arguments({"env", "DB_PASS=a b;c", "job", "--secret", "d e", "f"}),
              (words{"env", "DB_PASS=***", "job", "--secret", "***", "f"}));
    EXPECT_EQ(masked_arguments({"sh", "-c", "HF_TOKEN=abc job"}),
              (words{"sh", "-c", "HF_TOKEN=*** job"}));
}

}  // namespace
}  // namespace gpumon
